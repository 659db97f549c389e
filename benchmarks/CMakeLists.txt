find_package(benchmark REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS kernels/*.cpp)
if(sources)
  add_executable(kernel_benchmarks EXCLUDE_FROM_ALL ${sources})
  target_include_directories(kernel_benchmarks PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests/unit)
  target_link_libraries(kernel_benchmarks PRIVATE stoa_execution benchmark::benchmark_main)
endif()
