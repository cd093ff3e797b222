#include "base/os/gpus.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "base/os/machine.h"

namespace paddock {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// A scripted nvidia-smi and a made-up /sys stand for the hardware.
class FindGpus : public testing::Test {
 protected:
  void script_nvidia_smi(std::string_view output, int status = 0, std::string_view list = "") {
    sources.nvidia_smi = folder.path() / "nvidia-smi";
    write_file(*sources.nvidia_smi,
               fmt::format("#!/bin/sh\nif [ \"$1\" = -L ]; then echo '{}'; else echo '{}'; fi\n"
                           "exit {}\n",
                           list, output, status),
               0755);
  }

  void put(const std::string& name, const std::string& content = "") {
    create_directories((folder.path() / name).parent_path());
    write_file(folder.path() / name, content);
  }

  void add_amd_node(int node, int gibibytes, bool is_given = true) {
    put("dev/kfd");
    put(fmt::format("sys/class/kfd/kfd/topology/nodes/{}/properties", node),
        fmt::format("simd_count {}\nlocation_id {}\ndomain 0\ndrm_render_minor {}\n"
                    "unique_id 1800000000000000000{}\n",
                    gibibytes, node << 8, 127 + node, node));
    const std::string device = fmt::format("sys/class/drm/renderD{}/device/", 127 + node);
    put(device + "mem_info_vram_total", fmt::format("{}\n", int64_t{gibibytes} << 30));
    put(device + "mem_info_vram_used", "1024\n");
    put(device + "product_name", "AMD Instinct MI210\n");
    if (is_given) put(fmt::format("dev/dri/renderD{}", 127 + node));
  }

  std::vector<std::string> found() const {
    std::vector<std::string> names;
    for (const GpuInfo& gpu : find_gpus(sources)) names.push_back(gpu.id + "=" + gpu.selector);
    return names;
  }

  static constexpr std::string_view kTwoCards =
      "GPU-aa11, NVIDIA L40S, 46068, 45000, 8.9, 00000000:3B:00.0\n"
      "GPU-ab22, Tesla T4, 15360, 15000, 7.5, 00000000:5E:00.0";
  TemporaryFolder folder;
  GpuSources sources{.root = folder.path()};
};

TEST_F(FindGpus, ReadsWhatNvidiaSmiPrints) {
  EXPECT_THAT(found(), IsEmpty());
  script_nvidia_smi(kTwoCards);
  EXPECT_EQ(find_gpus(sources).at(0), (GpuInfo{"CUDA0", "GPU-aa11", "NVIDIA L40S", 46068ULL << 20U,
                                               45000ULL << 20U, 89, "0000:3b:00.0"}));
}

TEST_F(FindGpus, HonoursCudaVisibleDevices) {
  script_nvidia_smi(kTwoCards);
  const auto with = [&](const char* list) {
    sources.cuda_visible_devices = list;
    return found();
  };
  EXPECT_THAT(with("1, 0"), ElementsAre("CUDA0=GPU-ab22", "CUDA1=GPU-aa11"));
  EXPECT_THAT(with("GPU-ab"), ElementsAre("CUDA0=GPU-ab22"));
  EXPECT_THAT(with("0,-1,1"), ElementsAre("CUDA0=GPU-aa11"));
  for (const char* none : {"", "-1", "2", "GPU-a", "NoDevFiles"})
    EXPECT_THAT(with(none), IsEmpty());
}

TEST_F(FindGpus, TakesTheSizeOfAMigSliceFromItsName) {
  script_nvidia_smi("GPU-aa11, NVIDIA A100, [N/A], [N/A], 8.0, 00000000:3B:00.0", 0,
                    "GPU 0: NVIDIA A100 (UUID: GPU-aa11)\n"
                    "  MIG 3g.20gb     Device  0: (UUID: MIG-c6)\n"
                    "  MIG 1g.5gb      Device  1: (UUID: MIG-cb)");
  sources.cuda_visible_devices = "MIG-cb";
  EXPECT_THAT(find_gpus(sources), ElementsAre(GpuInfo{"CUDA0", "MIG-cb", "NVIDIA A100 MIG 1g.5gb",
                                                      5'000'000'000, 5'000'000'000, 80}));
}

TEST_F(FindGpus, AGpuWithoutMemoryOfItsOwnHasTheHosts) {
  script_nvidia_smi("GPU-aa11, NVIDIA GB10, [N/A], [N/A], [N/A], [N/A]");
  EXPECT_THAT(find_gpus(sources),
              ElementsAre(GpuInfo{"CUDA0", "GPU-aa11", "NVIDIA GB10", usable_memory(),
                                  usable_memory(), 0, "", true}));
}

TEST_F(FindGpus, AnNvidiaSmiThatFailsGivesOnlyTheGpusThatItListed) {
  script_nvidia_smi("NVIDIA-SMI has failed, a, b, c, d", 9);
  EXPECT_THAT(found(), IsEmpty());
  script_nvidia_smi("Unable to determine the device handle\nGPU-ab22, T4, 1, 1, 7.5, x", 15);
  EXPECT_THAT(found(), ElementsAre("CUDA0=GPU-ab22"));
  sources.nvidia_smi = folder.path() / "missing";
  EXPECT_THAT(found(), IsEmpty());
}

TEST_F(FindGpus, ReadsAmdsFromTheKernel) {
  add_amd_node(0, 0);  // the CPU
  add_amd_node(1, 64, false);
  add_amd_node(2, 64);
  add_amd_node(3, 2);  // integrated
  add_amd_node(4, 64);
  EXPECT_THAT(found(), ElementsAre("ROCm0=0", "ROCm2=2"));
  EXPECT_EQ(find_gpus(sources).at(0), (GpuInfo{"ROCm0", "0", "AMD Instinct MI210", 64ULL << 30U,
                                               (64ULL << 30U) - 1024, 0, "0000:02:00.0"}));

  sources.rocr_visible_devices = "GPU-f9ccd8a1c5080004,0";
  sources.cuda_visible_devices = "0";
  EXPECT_EQ(find_gpus(sources).at(0).pci_address, "0000:04:00.0");
  sources.hip_visible_devices = "1";
  EXPECT_THAT(found(), ElementsAre("ROCm0=1"));
  EXPECT_EQ(find_gpus(sources).at(0).pci_address, "0000:02:00.0");
}

}  // namespace
}  // namespace paddock
