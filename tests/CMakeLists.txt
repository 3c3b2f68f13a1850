find_package(GTest REQUIRED)
include(GoogleTest)

# One program for all tests: it links once, and ctest still runs each test in a process of its own.
file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER test_sources EXCLUDE REGEX "/tests/stand_ins/[^/]*$")
set(BACKSTAY_TEST_FILES "" CACHE STRING "Build only the test files whose path matches this pattern")
if(BACKSTAY_TEST_FILES)
  list(FILTER test_sources INCLUDE REGEX "/tests/support/|${BACKSTAY_TEST_FILES}")
endif()
add_executable(backstay_tests ${test_sources})
target_include_directories(backstay_tests PRIVATE .)
target_link_libraries(backstay_tests PRIVATE backstay_core GTest::gmock_main LibArchive::LibArchive)
target_precompile_headers(backstay_tests PRIVATE ${common_headers} <gmock/gmock.h> <gtest/gtest.h>)
# Optimizing test bodies triples their compile time and speeds up nothing that matters.
target_compile_options(backstay_tests PRIVATE -O0)
# The limits are tried on the real program, in a process of its own.
add_dependencies(backstay_tests backstay)
include(stand_ins.cmake)
if(BACKSTAY_TEST_SHARDS)
  # Under the sanitizers, starting a process and loading the catalogue take longer than most tests do.
  math(EXPR last_shard "${BACKSTAY_TEST_SHARDS} - 1")
  # These would take as long as all the rest, and give more input to code that others there run too.
  string(JOIN ":" too_slow Digests.GiveTheAnswerOfEachCase Sharing.EachDemoKeepsItsDiagnosis
    Sharing.FailedJobsKeepTheirDiagnosis ReplayTrace.TakesAYearOfARealFleetThroughTheLifecycle)
  foreach(shard RANGE ${last_shard})
    add_test(NAME Shard${shard} COMMAND backstay_tests --gtest_brief=1 --gtest_filter=-${too_slow}
      WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
    set_tests_properties(Shard${shard} PROPERTIES TIMEOUT 1800
      ENVIRONMENT "GTEST_TOTAL_SHARDS=${BACKSTAY_TEST_SHARDS};GTEST_SHARD_INDEX=${shard}")
  endforeach()
else()
  gtest_discover_tests(backstay_tests WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endif()

add_test(NAME InstallDeps COMMAND tests/tools/install_deps_test.sh WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_test(NAME JoinedBuild COMMAND tests/tools/joined_build_test.sh ${CMAKE_CXX_COMPILER} ${CMAKE_LINKER}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
add_test(NAME ReferencePages COMMAND tests/tools/reference_test.sh $<TARGET_FILE:backstay-reference>
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})

# The same targets under libFuzzer, in the preset "fuzz". Elsewhere nothing calls its entry points.
if(BACKSTAY_FUZZ)
  file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
  list(FILTER fuzz_sources EXCLUDE REGEX "_test\\.cpp$")
  add_executable(backstay_fuzzer ${fuzz_sources} support/archives.cpp)
  target_include_directories(backstay_fuzzer PRIVATE .)
  target_link_libraries(backstay_fuzzer PRIVATE backstay_core LibArchive::LibArchive)
  target_link_options(backstay_fuzzer PRIVATE -fsanitize=fuzzer)
endif()
