# The fuzz targets as libFuzzer programs, which `./run fuzz` builds with clang. This is a project of
# its own, so that only the sources which the targets reach are compiled with instrumentation.
cmake_minimum_required(VERSION 3.28)
project(paddock_fuzzers LANGUAGES CXX)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../../..)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
add_compile_options(-O1 -gline-tables-only -gdwarf-4 -fno-omit-frame-pointer -ffp-contract=off
                    -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_compile_definitions(_GLIBCXX_ASSERTIONS)
add_link_options(-fsanitize=fuzzer,address,undefined -fuse-ld=mold)

find_package(CURL REQUIRED)
find_package(Eigen3 CONFIG REQUIRED)
find_package(fmt CONFIG REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(nlohmann_json CONFIG REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(spdlog CONFIG REQUIRED)
find_package(yaml-cpp CONFIG REQUIRED)

# If the linker misses a symbol, its file belongs here.
set(sources
    artifacts/aws_replies artifacts/aws_xml artifacts/file_store_paths artifacts/manifest
    base/clock base/csv_rows base/csv_scanner base/csv_writer base/document base/error
    base/field_reader base/files base/format_version base/hash base/json base/json_outline
    base/json_rows base/json_values base/log base/loose_json base/mapped_region
    base/python_literal base/strings base/table_reader base/text_file base/thread_pool
    base/unicode base/url base/user_file base/utf8 base/version base/yaml base/yaml_spacing
    chat/conversation chat/formatter chat/generation_params
    cli/submission_file cli/vote_file
    hub/model_source hub/names
    kernels/weight_type
    protocol/bounded_numbers protocol/chat_fields protocol/errors protocol/estimate
    protocol/event_stream protocol/head protocol/job_event protocol/openai_remote
    protocol/reply_json
    stats/votes
    submission/card submission/read_spec submission/record submission/spec submission/status
    text/bridge text/chat_template text/control_guard text/history_repair text/legacy_tokenizer
    text/piece_decoder text/prompt_builder text/prompt_layout text/remote_prompt text/template_lint
    text/tokenizer text/tokenizer_settings text/tokenizer_source text/truncation
    weights/architecture_check weights/architecture_fields weights/checkpoint weights/family
    weights/gguf_copy weights/gguf_metadata weights/gguf_model weights/gguf_reader
    weights/gguf_writer weights/layout weights/lora weights/model_config weights/rope
    weights/safetensors weights/tensor weights/tensor_shelf weights/tensor_source)
list(TRANSFORM sources REPLACE ".+" "${root}/src/\\0.cpp")
file(GLOB targets CONFIGURE_DEPENDS ../*.cpp)
list(FILTER targets EXCLUDE REGEX "_test\\.cpp$")

add_library(fuzzed STATIC ${sources} ${targets})
target_include_directories(fuzzed PUBLIC ${root}/src ${root}/tests)
target_link_libraries(fuzzed PRIVATE Eigen3::Eigen fmt::fmt nlohmann_json::nlohmann_json
                      OpenSSL::Crypto yaml-cpp::yaml-cpp
                      ${root}/build/src/text/libpaddock_text_bridge.a)
# One source each uses these, so their flags stay out of the precompiled header.
target_link_libraries(fuzzed PRIVATE $<LINK_ONLY:CURL::libcurl> $<LINK_ONLY:ICU::uc>
                      $<LINK_ONLY:spdlog::spdlog>)
set_source_files_properties(${root}/src/base/log.cpp PROPERTIES COMPILE_DEFINITIONS
                            "SPDLOG_COMPILED_LIB;SPDLOG_FMT_EXTERNAL")
set_source_files_properties(${root}/src/base/version.cpp PROPERTIES COMPILE_DEFINITIONS
                            PADDOCK_VERSION="0")
target_precompile_headers(fuzzed PRIVATE <algorithm> <chrono> <filesystem> <functional> <ranges>
                          <fmt/format.h> <nlohmann/json.hpp>)

add_library(entry OBJECT main.cpp)
target_link_libraries(entry PUBLIC fuzzed fmt::fmt)

file(GLOB names CONFIGURE_DEPENDS RELATIVE ${root}/tests/fuzz/seeds ../seeds/*)
foreach(name IN LISTS names)
  file(CONFIGURE OUTPUT run_${name}.cpp CONTENT [[
#include "fuzz/targets.h"
void run_target(std::string_view bytes) { paddock::fuzz::${name}(bytes); }
]])
  add_executable(${name} ${CMAKE_BINARY_DIR}/run_${name}.cpp)
  target_link_libraries(${name} PRIVATE entry)
endforeach()
