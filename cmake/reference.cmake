# Writes the man pages, the shells' completions and docs/reference from the code's tables. It is not installed.
file(GLOB reference_sources CONFIGURE_DEPENDS src/reference/*.cpp)
add_executable(backstay-reference ${reference_sources})
target_compile_definitions(backstay-reference PRIVATE BACKSTAY_VERSION="${PROJECT_VERSION}")
target_link_libraries(backstay-reference PRIVATE backstay_core)
# It runs for a few milliseconds, so optimizing would only slow the build.
target_compile_options(backstay-reference PRIVATE -O0)
