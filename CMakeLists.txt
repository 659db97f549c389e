cmake_minimum_required(VERSION 4.4)
project(stoa VERSION 0.1.0 LANGUAGES CXX)

option(STOA_TESTS "Build the unit tests and the kernel benchmarks" ON)
option(STOA_FUZZ "Build the fuzzers, and count for them which code runs" OFF)
set(STOA_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)

# A layer is every source file under src/NAME. It links only to layers that come before it.
function(stoa_layer name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.cpp)
  if(sources)
    add_library(stoa_${name} STATIC ${sources})
    target_include_directories(stoa_${name} PUBLIC include PRIVATE src)
    target_link_libraries(stoa_${name} PUBLIC ${ARGN})
    target_compile_options(stoa_${name} PRIVATE $<$<BOOL:${STOA_FUZZ}>:-fsanitize-coverage=trace-pc>)
  else()
    add_library(stoa_${name} INTERFACE)
    target_link_libraries(stoa_${name} INTERFACE ${ARGN})
  endif()
endfunction()

stoa_layer(base fmt::fmt spdlog::spdlog Threads::Threads Boost::headers PkgConfig::xxhash PkgConfig::lz4
           PkgConfig::zstd ZLIB::ZLIB PkgConfig::brotli LibLZMA::LibLZMA BZip2::BZip2 ${CCTZ})
stoa_layer(columns stoa_base hwy::hwy hwy::hwy_contrib FastFloat::fast_float dragonbox::dragonbox
           simdjson::simdjson PkgConfig::re2)
stoa_layer(encoding stoa_columns)
stoa_layer(formats stoa_columns PkgConfig::utf8proc snappy)
stoa_layer(sql stoa_base)
stoa_layer(access stoa_sql OpenSSL::Crypto)
stoa_layer(functions stoa_formats stoa_sql OpenSSL::Crypto)
stoa_layer(storage stoa_encoding stoa_functions)
stoa_layer(catalog stoa_storage stoa_sql)
stoa_layer(planner stoa_catalog stoa_formats)
stoa_layer(execution stoa_planner)
stoa_layer(engine stoa_execution stoa_access)
include(cmake/console.cmake)
stoa_layer(server stoa_engine OpenSSL::SSL)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.cpp)
if(cli_sources)
  add_executable(stoa ${cli_sources})
  target_include_directories(stoa PRIVATE src)
  target_compile_definitions(stoa PRIVATE STOA_VERSION="${PROJECT_VERSION}")
  target_link_libraries(stoa PRIVATE stoa_server CLI11::CLI11 pugixml::pugixml PkgConfig::libbsd PkgConfig::libedit
                        ${STOA_ALLOCATOR})
  # Debian's own C++ runtime is older than the compiler.
  target_link_options(stoa PRIVATE -static-libstdc++)
  include(cmake/package.cmake)
endif()

if(STOA_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
