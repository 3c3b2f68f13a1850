# For the few files that are loaded into other people's programs, where the bundle's glibc cannot help. conda-forge's
# g++ links them against RHEL 8's glibc. They take only headers from this system, and simdjson, which has no other form.
get_filename_component(tools ${CMAKE_CURRENT_LIST_DIR}/../build/packaging/glibc-2.28 ABSOLUTE)
set(CMAKE_CXX_COMPILER ${tools}/bin/x86_64-conda-linux-gnu-g++)
set(CMAKE_LIBRARY_ARCHITECTURE x86_64-linux-gnu)
set(CMAKE_CXX_FLAGS_INIT "-idirafter /usr/include -DFMT_HEADER_ONLY -DXXH_INLINE_ALL -Wno-array-bounds -Wno-stringop-overflow")
set(CMAKE_EXE_LINKER_FLAGS_INIT "-static-libstdc++ -static-libgcc -Wl,--as-needed,--exclude-libs,ALL,--allow-shlib-undefined")
set(CMAKE_MODULE_LINKER_FLAGS_INIT "${CMAKE_EXE_LINKER_FLAGS_INIT}")
