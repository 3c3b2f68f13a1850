# The verbs shim of `chaos`. It is loaded into other people's programs, so it links only libc and libibverbs.
pkg_check_modules(ibverbs QUIET libibverbs)
if(NOT ibverbs_FOUND)
  message(STATUS "No headers of libibverbs, so libbackstay-verbs.so is not built")
  return()
endif()

set(shim_symbols ${PROJECT_SOURCE_DIR}/src/shim/verbs_shim.map)
add_library(backstay-verbs MODULE src/shim/verbs_shim.cpp)
target_include_directories(backstay-verbs PRIVATE src ${ibverbs_INCLUDE_DIRS})
target_compile_options(backstay-verbs PRIVATE -O2 -fno-exceptions -fno-rtti -fno-sanitize=all)
# Whoever opens the shim by path finds the rest of the verbs through it, so libibverbs stays though no symbol needs
# it. Contexts point into the shim, so it is never unloaded.
target_link_libraries(backstay-verbs PRIVATE -Wl,--no-as-needed ${ibverbs_LINK_LIBRARIES} -Wl,--as-needed ${CMAKE_DL_LIBS})
target_link_options(backstay-verbs PRIVATE -fno-sanitize=all LINKER:--version-script=${shim_symbols} LINKER:-z,nodelete)
set_target_properties(backstay-verbs PROPERTIES LINK_DEPENDS ${shim_symbols})
add_dependencies(backstay backstay-verbs)
install(TARGETS backstay-verbs DESTINATION libexec/backstay
  PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
