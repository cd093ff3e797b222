#include "base/os/files.h"

#include "base/crypto/hash.h"
#include "base/encoding/text_file.h"
#include "base/os/machine.h"
#include "support/errors.h"

namespace paddock {
namespace {

using namespace std::string_view_literals;

TEST(Files, WritingReplacesTheFileAndLeavesNoDraft) {
  const TemporaryFolder folder;
  write_file(folder.path() / "a", "old");
  write_file(folder.path() / "a", "abc");
  EXPECT_EQ(read_file(folder.path() / "a"), "abc");
  EXPECT_EQ(sha256_of_file(folder.path() / "a"),
            "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad");
  EXPECT_EQ(std::ranges::distance(std::filesystem::directory_iterator(folder.path())), 1);
}

TEST(Files, AFullDiskIsNamedWithTheWayOut) {
  if (!std::filesystem::exists("/dev/full")) GTEST_SKIP() << "this system has no /dev/full";
  EXPECT_THAT([] { File("/dev/full", File::Mode::Update).append("x"); },
              fails_with(ErrorKind::Unavailable, "free some space"));
}

TEST(Files, ReadingStopsAtTheLimitEvenIfTheSizeIsUnknown) {
  EXPECT_THAT([] { read_file("/dev/zero", 1000); }, fails_with(ErrorKind::Invalid, "1.0 kB"));
}

TEST(Files, ALockExcludesOtherHoldersUntilTheFileCloses) {
  const TemporaryFolder folder;
  File second(folder.path() / "lock", File::Mode::Update);
  {
    File first(folder.path() / "lock", File::Mode::Update);
    first.lock();
    EXPECT_FALSE(second.try_lock());
  }
  EXPECT_TRUE(second.try_lock());
}

TEST(TextFile, EveryWayOfSavingReadsTheSame) {
  for (const std::string_view saved :
       {"a€\nb"sv, "\xEF\xBB\xBF\x61€\r\nb"sv, "a\x80\rb"sv, "\xFF\xFE\x61\0\xAC\x20\n\0b\0"sv,
        "\xFE\xFF\0a\x20\xAC\0\r\0\n\0b"sv}) {
    EXPECT_EQ(decode_text(saved), "a€\nb");
  }
  EXPECT_EQ(decode_text("\xFF\xFE\x3D\xD8\x0E\xDC"sv), "🐎");
  EXPECT_EQ(decode_text("\x9F\xE9"), "Ÿé");
}

TEST(TextFile, ACharacterMayLieAnywhereInALongText) {
  std::string wide = "\xFF\xFE";
  std::string text;
  for (int i = 0; i < 9000; ++i) {
    wide += "a\0\x3D\xD8\x0E\xDC"sv;
    text += "a🐎";
  }
  EXPECT_EQ(decode_text(wide), text);
  EXPECT_EQ(decode_text(std::string(9000, '\x80')).size(), 3 * 9000);
}

TEST(TextFile, AProgramsFileIsReadOnlyIfEveryByteIsInPlace) {
  const TemporaryFolder folder;
  const auto read = [&](std::string_view bytes) {
    write_file(folder.path() / "vocab.txt", bytes);
    return read_text_file(folder.path() / "vocab.txt");
  };
  for (const std::string_view whole : {"é\uFFFD\n"sv, "\uFEFFé\uFFFD\r\n"sv}) {
    EXPECT_EQ(read(whole), "é\uFFFD\n");
  }
  EXPECT_THAT([&] { read("é\n\xE9!"); },
              fails_with(ErrorKind::Invalid, "vocab.txt is damaged: byte 0xE9 at offset 3"));
  EXPECT_THAT([&] { read("\xFF\xFE\xE9\0"sv); },
              fails_with(ErrorKind::Invalid, "vocab.txt is UTF-16LE; save it as UTF-8"));
  for (const std::string_view damaged : {"cut \xC3"sv, "\xED\xA0\x80"sv, "a\0rest"sv}) {
    EXPECT_THAT([&] { read(damaged); }, fails_with(ErrorKind::Invalid, "vocab.txt is damaged"));
  }
}

TEST(Machine, TheTightestLimitOfAControlGroupAndItsAncestorsHolds) {
  const TemporaryFolder mount;
  make_folder(mount.path() / "pod/box");
  write_file(mount.path() / "pod/cpu.max", "250000 100000\n");
  write_file(mount.path() / "pod/memory.max", "max\n");
  write_file(mount.path() / "pod/box/cpu.max", "max 100000\n");
  write_file(mount.path() / "pod/box/memory.max", "4096\n");
  const ControlGroupLimits limits = control_group_limits(mount.path(), "/pod/box");
  EXPECT_EQ(limits.cpus, 2.5);
  EXPECT_EQ(limits.memory, 4096U);
  EXPECT_EQ(control_group_limits(mount.path(), "/").cpus, std::nullopt);
}

}  // namespace
}  // namespace paddock
