# The checkpoint engine: what the Python package loads into a trainer, and the keeper that it starts. Its sources
# are named, so that nothing else can be linked into a trainer by accident.
find_package(fmt REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(simdjson REQUIRED)
find_package(Threads REQUIRED)
find_package(tl-expected REQUIRED)
pkg_check_modules(xxhash REQUIRED IMPORTED_TARGET libxxhash)

set(engine_sources
  base/text base/time base/unicode formats/json formats/json_writer
  os/cores os/disk os/local_disk os/machine os/message_socket os/shared_memory os/threads
  checkpoint/checksum checkpoint/copying checkpoint/fence checkpoint/keeper checkpoint/layout checkpoint/lease
  checkpoint/manifest checkpoint/part checkpoint/reading checkpoint/records checkpoint/retention checkpoint/saving
  checkpoint/scribe checkpoint/session checkpoint/staging checkpoint/survey)
list(TRANSFORM engine_sources REPLACE ".+" "${PROJECT_SOURCE_DIR}/src/\\0.cpp")
add_library(backstay_engine_core STATIC ${engine_sources})
target_include_directories(backstay_engine_core PUBLIC src)
target_link_libraries(backstay_engine_core PUBLIC fmt::fmt tl::expected Threads::Threads
  PRIVATE PkgConfig::xxhash simdjson::simdjson)
target_precompile_headers(backstay_engine_core PRIVATE ${common_headers})

add_library(backstay-engine MODULE src/binding/engine.cpp)
add_executable(backstay-keeper src/binding/keeper_main.cpp)
set_target_properties(backstay_engine_core backstay-engine PROPERTIES
  POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_link_libraries(backstay-engine PRIVATE backstay_engine_core)
target_link_libraries(backstay-keeper PRIVATE backstay_engine_core)
if(SKBUILD)
  install(TARGETS backstay-engine backstay-keeper DESTINATION .)
endif()
