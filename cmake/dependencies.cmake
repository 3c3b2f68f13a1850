# Beside those of engine.cmake. tools/install-deps lists the Debian package of each.
find_package(absl REQUIRED)
find_package(Boost REQUIRED)
find_package(CURL REQUIRED)
find_package(LibArchive REQUIRED)
find_package(OpenSSL REQUIRED)
find_package(pugixml REQUIRED)
find_package(SQLite3 REQUIRED)
find_package(tsl-robin-map REQUIRED)
find_package(yaml-cpp REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(re2 REQUIRED IMPORTED_TARGET re2)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

set(public_libraries fmt::fmt tl::expected tsl::robin_map Threads::Threads)
set(private_libraries
  absl::time Boost::headers CURL::libcurl LibArchive::LibArchive OpenSSL::Crypto OpenSSL::SSL
  PkgConfig::re2 PkgConfig::xxhash PkgConfig::zstd pugixml::pugixml
  simdjson::simdjson SQLite::SQLite3 yaml-cpp ZLIB::ZLIB)
