#include "model/kernels/panel.h"

#include <cstring>

namespace paddock::kernels {
namespace {

void pack_block(const Q4Block& block, size_t row, Q4Tile& tile) {
  tile.scales[row] = block.scale;
  for (size_t group = 0; group < kLaneGroups; ++group) {
    const size_t column = group * kLaneColumns;
    uint32_t source = 0;
    std::memcpy(&source, &block.nibbles[column % kHalfTile], kLaneColumns);
    const uint32_t nibbles = (source >> (column / kHalfTile * 4)) & 0x0F0F0F0FU;

    uint8_t* lane = &tile.nibbles[group][row % kHalfTile * kLaneColumns];
    uint32_t packed = 0;
    std::memcpy(&packed, lane, kLaneColumns);
    packed |= nibbles << (row / kHalfTile * 4);
    std::memcpy(lane, &packed, kLaneColumns);
  }
}

void pack_block(const Q8Block& block, size_t row, Q8Tile& tile) {
  tile.scales[row] = block.scale;
  for (size_t group = 0; group < kLaneGroups; ++group) {
    std::memcpy(&tile.values[group][row * kLaneColumns], &block.values[group * kLaneColumns],
                kLaneColumns);
  }
}

template <typename Block, typename Tile>
void pack_tiles(const std::byte* rows, size_t count, size_t columns, std::byte* panel) {
  const size_t tiles = columns / kTile;
  for (size_t tile = 0; tile < tiles; ++tile) {
    for (size_t row = 0; row < count; ++row) {
      Block block;
      std::memcpy(&block, rows + (row * tiles + tile) * sizeof block, sizeof block);
      pack_block(block, row, reinterpret_cast<Tile*>(panel)[tile]);
    }
  }
}

template <size_t kBytes>
void transpose(const std::byte* rows, size_t count, size_t columns, std::byte* panel) {
  for (size_t column = 0; column < columns; ++column) {
    for (size_t row = 0; row < count; ++row) {
      std::memcpy(panel + (column * kTile + row) * kBytes, rows + (row * columns + column) * kBytes,
                  kBytes);
    }
  }
}

int weight_at(const Q4Tile& tile, size_t row, size_t column) {
  const int pair =
      tile.nibbles[column / kLaneColumns][row % kHalfTile * kLaneColumns + column % kLaneColumns];
  return (row < kHalfTile ? pair % 16 : pair / 16) - 8;
}

int weight_at(const Q8Tile& tile, size_t row, size_t column) {
  return tile.values[column / kLaneColumns][row * kLaneColumns + column % kLaneColumns];
}

template <typename Tile>
void unpack_tiles(const std::byte* panel, size_t row, std::span<float> values) {
  for (size_t first = 0; first < values.size(); first += kTile) {
    const Tile& tile = reinterpret_cast<const Tile*>(panel)[first / kTile];
    const float scale = from_f16(tile.scales[row]);
    for (size_t column = 0; column < kTile; ++column) {
      values[first + column] = scale * static_cast<float>(weight_at(tile, row, column));
    }
  }
}

}  // namespace

size_t panel_bytes(WeightType type, size_t columns) { return kTile * row_bytes(type, columns); }

void pack_panel(WeightType type, const std::byte* rows, size_t count, size_t columns,
                std::byte* panel) {
  switch (type) {
    case WeightType::Q4:
      return pack_tiles<Q4Block, Q4Tile>(rows, count, columns, panel);
    case WeightType::Q8:
      return pack_tiles<Q8Block, Q8Tile>(rows, count, columns, panel);
    case WeightType::F32:
      return transpose<4>(rows, count, columns, panel);
    case WeightType::F16:
    case WeightType::Bf16:
      return transpose<2>(rows, count, columns, panel);
  }
}

void unpack_row(Panel panel, size_t row, std::span<float> values) {
  if (panel.type == WeightType::Q4) return unpack_tiles<Q4Tile>(panel.data, row, values);
  if (panel.type == WeightType::Q8) return unpack_tiles<Q8Tile>(panel.data, row, values);
  for (size_t column = 0; column < values.size(); ++column) {
    decode_row(panel.type, panel.data + row_bytes(panel.type, column * kTile + row),
               values.subspan(column, 1));
  }
}

}  // namespace paddock::kernels
