# Builds the headers that generated code may include into tailrace_codegen, so that the programs
# need no checkout. Included, this adds the build step; run as a script, it is that step.

if(CMAKE_SCRIPT_MODE_FILE)
  set(code "#include \"tailrace/codegen/embedded_headers.hpp\"\n\n")
  string(APPEND code "std::span<const tailrace::codegen::EmbeddedHeader>\n"
    "tailrace::codegen::embedded_headers() {\n  using namespace std::string_view_literals;\n"
    "  static constexpr EmbeddedHeader headers[] = {\n")
  foreach(header IN LISTS HEADERS)
    file(READ ${header} text)
    if(header MATCHES "xxhash.h$")
      set(name xxhash.h)
    else()
      file(RELATIVE_PATH name ${SOURCE_DIR} ${header})
      set(name tailrace/${name})
    endif()
    string(APPEND code "{\"${name}\", R\"embedded(${text})embedded\"sv},\n")
  endforeach()
  file(WRITE ${OUTPUT} "${code}  };\n  return headers;\n}\n")
  return()
endif()

file(GLOB embedded CONFIGURE_DEPENDS
  io/*.hpp binlog/*.hpp codegen/runtime/*.hpp listeners/plugin.hpp listeners/setters.hpp
  schema/expression/operations.hpp schema/expression/text.hpp)
list(APPEND embedded ${XXHASH_INCLUDE_DIR}/xxhash.h)
set(embedded_source ${PROJECT_BINARY_DIR}/embedded_headers.cpp)
add_custom_command(OUTPUT ${embedded_source}
  COMMAND ${CMAKE_COMMAND} "-DHEADERS=${embedded}" -DSOURCE_DIR=${PROJECT_SOURCE_DIR}
          -DOUTPUT=${embedded_source} -P ${CMAKE_CURRENT_LIST_FILE}
  DEPENDS ${embedded} ${CMAKE_CURRENT_LIST_FILE}
  VERBATIM)
target_sources(tailrace_codegen PRIVATE ${embedded_source})
