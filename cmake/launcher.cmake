# What starts each program of a tarball or wheel. It is static, since it must run whatever the host's glibc is.
add_executable(backstay-launcher EXCLUDE_FROM_ALL packaging/launcher.cpp)
target_compile_options(backstay-launcher PRIVATE -fno-exceptions)
target_link_options(backstay-launcher PRIVATE -static LINKER:--gc-sections)
