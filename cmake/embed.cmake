# Builds data files into the program: embed_files(OUTPUT FILE...) writes a source file that defines
# built_in_catalog_files(), and embed_text(NAME HEADER FILE...) one that defines the function NAME(), which
# returns the files' text. This file is also the script that does the writing.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(embed_files output)
    add_custom_command(OUTPUT ${output}
      COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} "-DFILES=${ARGN}" -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      VERBATIM)
  endfunction()
  function(embed_text name header)
    set(output ${PROJECT_BINARY_DIR}/${name}.cpp)
    add_custom_command(OUTPUT ${output}
      COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} -DNAME=${name} -DHEADER=${header} "-DFILES=${ARGN}"
        -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
      VERBATIM)
    target_sources(backstay_core PRIVATE ${output})
  endfunction()
  return()
endif()

if(NAME)
  set(all "")
  foreach(path IN LISTS FILES)
    file(READ ${path} text)
    string(APPEND all "${text}")
  endforeach()
  file(WRITE ${OUTPUT} "#include \"${HEADER}\"
std::string_view backstay::${NAME}() { return R\"backstay_data(${all})backstay_data\"; }
")
  return()
endif()

set(rows "")
foreach(path IN LISTS FILES)
  get_filename_component(name ${path} NAME)
  file(READ ${path} text)
  string(APPEND rows "      {\"${name}\", R\"backstay_data(${text})backstay_data\"sv},\n")
endforeach()
file(WRITE ${OUTPUT} "#include \"catalog/built_in.h\"
using namespace std::string_view_literals;
std::vector<backstay::CatalogFile> backstay::built_in_catalog_files() {
  return {
${rows}  };
}
")
