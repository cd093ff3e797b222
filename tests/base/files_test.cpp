#include "base/files.h"

#include "base/hash.h"
#include "base/machine.h"
#include "base/text_file.h"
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
        "\xFE\xFF\0a\x20\xAC\0\r\0\n\0b"sv, "a\0\xAC\x20\n\0b\0"sv}) {
    EXPECT_EQ(decode_text(saved), "a€\nb");
  }
  EXPECT_EQ(decode_text("\xFF\xFE\x3D\xD8\x0E\xDC"sv), "🐎");
  EXPECT_EQ(decode_text("\x9F\xE9"), "Ÿé");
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
