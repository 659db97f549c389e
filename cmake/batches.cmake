# Most of the time that a file takes to compile goes on its headers, so neighbours are compiled as one unit. Names in
# anonymous namespaces must therefore differ within a folder.
set(STOA_BATCH_FILES 10)

function(stoa_compile_in_batches target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)
  target_compile_options(${target} PRIVATE -Wno-subobject-linkage) # It takes the files of a batch for headers.
  get_target_property(sources ${target} SOURCES)
  foreach(source ${sources})
    # A file that configures a library by a macro stays alone.
    file(STRINGS ${source} macros REGEX "^#define (HWY|XXH|ZLIB|THREADED)")
    if(NOT macros)
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME folder)
      math(EXPR batch "(0${files_in_${folder}}) / ${STOA_BATCH_FILES}")
      math(EXPR files_in_${folder} "0${files_in_${folder}} + 1")
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder}_${batch})
    endif()
  endforeach()
endfunction()
