find_package(GTest REQUIRED)

# One test program for each layer, from the files under unit/LAYER.
add_custom_target(unit_tests)
file(GLOB layers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(layer ${layers})
  file(GLOB sources CONFIGURE_DEPENDS unit/${layer}/*.cpp)
  if(sources AND TARGET stoa_${layer})
    add_executable(test_${layer} EXCLUDE_FROM_ALL ${sources})
    target_include_directories(test_${layer} PRIVATE ${PROJECT_SOURCE_DIR}/src unit)
    target_link_libraries(test_${layer} PRIVATE stoa_${layer} GTest::gmock_main)
    add_dependencies(unit_tests test_${layer})
    add_test(NAME ${layer} COMMAND test_${layer} --gtest_brief=1)
  endif()
endforeach()

# Each file of integration/ drives the real program.
find_package(Python3 3.11 REQUIRED)
file(GLOB scripts CONFIGURE_DEPENDS integration/test_*.py)
foreach(script ${scripts})
  cmake_path(GET script STEM module)
  add_test(NAME integration.${module} COMMAND Python3::Interpreter -m unittest tests.integration.${module}
           WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(integration.${module} PROPERTIES ENVIRONMENT STOA_BINARY=${PROJECT_BINARY_DIR}/stoa)
endforeach()
