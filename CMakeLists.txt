cmake_minimum_required(VERSION 3.25)
project(backstay VERSION 0.1.0 LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Designated initializers leave fields at their defaults on purpose, and g++ 12 raises -Wrestrict and
# -Wmaybe-uninitialized inside std::string and std::optional for correct code. Clang finds
# deprecated calls inside std::stable_sort.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers
  "$<$<CXX_COMPILER_ID:GNU>:-Wno-restrict;-Wno-maybe-uninitialized>"
  "$<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>")

# g++ fills and copies small structs with "rep" instructions and wide loads that stall on the stores just before
# them. Reading a log line is mostly such work, and takes a tenth less time without them.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_compile_options(-fno-tree-slp-vectorize -mmemcpy-strategy=libcall:-1:noalign -mmemset-strategy=libcall:-1:noalign)
endif()

include(cmake/compile_cache.cmake)
include(cmake/engine.cmake)
option(BACKSTAY_ENGINE_ONLY "Build only what the Python package loads" OFF)
if(BACKSTAY_ENGINE_ONLY)
  return()
endif()
include(cmake/dependencies.cmake)
include(cmake/embed.cmake)

file(GLOB catalog_files CONFIGURE_DEPENDS catalog/*.yaml catalog/*.tsv)
embed_files(${PROJECT_BINARY_DIR}/built_in_catalog.cpp ${catalog_files})

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
list(FILTER sources EXCLUDE REGEX "[/_]main\\.cpp$|/src/(burn|binding|reference|shim)/[^/]*$")
list(REMOVE_ITEM sources ${engine_sources})
add_library(backstay_core STATIC ${sources} ${PROJECT_BINARY_DIR}/built_in_catalog.cpp)
target_include_directories(backstay_core PUBLIC src)
target_link_libraries(backstay_core PUBLIC backstay_engine_core ${public_libraries} PRIVATE ${private_libraries})
target_precompile_headers(backstay_core PRIVATE ${common_headers})
embed_text(html_page_style view/html_page.h src/view/html_page.css src/view/chart.css)
embed_text(dashboard_style controller/dashboard_assets.h src/controller/dashboard.css)
embed_text(dashboard_script controller/dashboard_assets.h src/controller/dashboard.js)
embed_text(html_report_style diagnose/html_report.h src/diagnose/html_report.css)
embed_text(probe_worker_source probe/worker.h python/backstay/_probe.py)

add_executable(backstay src/cli/main.cpp)
target_compile_definitions(backstay PRIVATE BACKSTAY_VERSION="${PROJECT_VERSION}")
target_link_libraries(backstay PRIVATE backstay_core)
install(TARGETS backstay)

add_executable(backstay-helper src/cli/helper_main.cpp)
target_link_libraries(backstay-helper PRIVATE backstay_core)
target_link_options(backstay-helper PRIVATE LINKER:--as-needed)
add_dependencies(backstay backstay-helper backstay-engine backstay-keeper)
install(TARGETS backstay-helper DESTINATION libexec/backstay)

include(cmake/burn.cmake)
include(cmake/chaos.cmake)
include(cmake/reference.cmake)

include(cmake/launcher.cmake)

option(BUILD_TESTING "Build the tests" ON)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
include(cmake/joined_build.cmake)
