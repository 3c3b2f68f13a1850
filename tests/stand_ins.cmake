# Libraries that stand in for NVIDIA's. stand_ins/steering.h says how to use them.
add_library(stand_in_steering OBJECT stand_ins/steering.cpp)
add_library(stand_in_nvml_parts OBJECT stand_ins/nvml.cpp stand_ins/nvml_fields.cpp stand_ins/nvml_work.cpp)
target_include_directories(stand_in_nvml_parts PRIVATE ${PROJECT_SOURCE_DIR}/src)
set_target_properties(stand_in_steering stand_in_nvml_parts PROPERTIES POSITION_INDEPENDENT_CODE ON)

function(add_stand_in target folder file)
  add_library(${target} MODULE ${ARGN} $<TARGET_OBJECTS:stand_in_steering>)
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
  set_target_properties(${target} PROPERTIES PREFIX "" SUFFIX "" OUTPUT_NAME ${file}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${folder})
  add_dependencies(backstay_tests ${target})
endfunction()

add_stand_in(stand_in_nvml stand_ins libnvidia-ml.so.1 $<TARGET_OBJECTS:stand_in_nvml_parts>)
add_stand_in(stand_in_old_nvml stand_ins/old libnvidia-ml.so.1 $<TARGET_OBJECTS:stand_in_nvml_parts>)
target_link_options(stand_in_old_nvml PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/stand_ins/old_driver.map)
add_stand_in(stand_in_dcgm stand_ins libdcgm.so.4 stand_ins/dcgm.cpp)

# NVIDIA's header may be installed after this is configured, so the script looks for it.
add_test(NAME NvmlDeclarations COMMAND tests/stand_ins/check_declarations.sh ${CMAKE_CXX_COMPILER}
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(NvmlDeclarations PROPERTIES SKIP_RETURN_CODE 77)

# Every program of a chaos run inherits it, so it must not need a sanitizer's library.
add_library(step_reporter MODULE stand_ins/step_reporter.cpp)
target_compile_options(step_reporter PRIVATE -fno-exceptions -fno-threadsafe-statics -fno-sanitize=all)
target_link_options(step_reporter PRIVATE -fno-sanitize=all LINKER:--as-needed)
target_link_libraries(step_reporter PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(step_reporter PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/stand_ins)

add_custom_target(stand_ins DEPENDS stand_in_nvml stand_in_old_nvml stand_in_dcgm step_reporter)
