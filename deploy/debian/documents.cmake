# CPack runs this on the staged files. Debian wants a changelog in each package, and it and the
# manual pages compressed.
string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
foreach(component IN LISTS CPACK_COMPONENTS_ALL)
  string(TOUPPER ${component} key)
  set(name ${CPACK_DEBIAN_${key}_PACKAGE_NAME})
  set(share "${CPACK_TEMPORARY_DIRECTORY}/${component}/usr/share")
  file(WRITE "${share}/doc/${name}/changelog"
    "${name} (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium\n\n"
    "  * Built from source. The git history lists the changes.\n\n"
    " -- ${CPACK_PACKAGE_CONTACT}  ${date}\n")
  file(GLOB manuals "${share}/man/*/*")
  execute_process(COMMAND gzip --best --no-name "${share}/doc/${name}/changelog" ${manuals}
    COMMAND_ERROR_IS_FATAL ANY)
  # Whatever the umask is.
  execute_process(COMMAND chmod -R u=rwX,go=rX "${share}" COMMAND_ERROR_IS_FATAL ANY)
endforeach()
