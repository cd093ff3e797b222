paddock_module(USES base cpu llama protocol weights)

if(PADDOCK_LLAMA_PREFIX)
  target_sources(backend_test PRIVATE ${PROJECT_SOURCE_DIR}/tests/model/backend/module/llama_test.cpp)
endif()
