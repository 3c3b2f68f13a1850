# Builds data files into the program: embed_files(OUTPUT FILE...) writes a source file that defines
# built_in_catalog_files(). This file is also the script that does the writing.
if(NOT CMAKE_SCRIPT_MODE_FILE)
  function(embed_files output)
    add_custom_command(OUTPUT ${output}
      COMMAND ${CMAKE_COMMAND} -DOUTPUT=${output} "-DFILES=${ARGN}" -P ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      DEPENDS ${ARGN} ${CMAKE_CURRENT_FUNCTION_LIST_FILE}
      VERBATIM)
  endfunction()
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
