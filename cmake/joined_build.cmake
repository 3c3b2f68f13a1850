# Most of a file's compile time goes on templates that its neighbours instantiate too. CMake's own unity build
# shares that work, but fails when two files have a private name in common.
option(BACKSTAY_JOIN "Compile batches of files as one: quicker from cold, slower after a small edit" OFF)
if(NOT BACKSTAY_JOIN)
  return()
endif()

find_program(PYTHON python3 REQUIRED)
set(joined_build ${PYTHON} -B ${PROJECT_SOURCE_DIR}/tools/joined_build.py)
foreach(target backstay_engine_core backstay_core backstay_tests)
  if(NOT TARGET ${target})
    continue()
  endif()
  get_target_property(separate ${target} SOURCES)
  execute_process(COMMAND ${joined_build} plan ${PROJECT_BINARY_DIR}/joined/${target} ${separate}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR} OUTPUT_VARIABLE joined COMMAND_ERROR_IS_FATAL ANY)
  set_property(TARGET ${target} PROPERTY SOURCES ${joined})
  set_property(TARGET ${target} PROPERTY CXX_COMPILER_LAUNCHER
    ${joined_build} compile ${CMAKE_LINKER} ${CMAKE_CXX_COMPILER_LAUNCHER})
  # g++ takes an included file for a header, in which a class should hold no type of an unnamed namespace.
  target_compile_options(${target} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
endforeach()
