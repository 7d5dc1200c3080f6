# Runs at install time, because a unit needs absolute paths and only then is the prefix known.
# Its caller sets `templates`, `scratch`, `bin_folder` and `etc_folder`.
cmake_policy(VERSION 3.22)
get_filename_component(prefix "${CMAKE_INSTALL_PREFIX}/" ABSOLUTE)
if(prefix STREQUAL "/usr")
  cmake_path(ABSOLUTE_PATH etc_folder BASE_DIRECTORY /)
endif()
cmake_path(ABSOLUTE_PATH etc_folder BASE_DIRECTORY "${prefix}")
cmake_path(ABSOLUTE_PATH bin_folder BASE_DIRECTORY "${prefix}")
set(program "${bin_folder}/primed")
set(environment_file "${etc_folder}/default/primed")

macro(install_units name socket_name)
  set(socket ${socket_name})
  foreach(kind IN ITEMS service socket)
    configure_file("${templates}/primed.${kind}.in" "${scratch}/${name}.${kind}" @ONLY)
    file(INSTALL "${scratch}/${name}.${kind}" DESTINATION "${prefix}/lib/systemd/system")
    file(REMOVE "${scratch}/${name}.${kind}")
  endforeach()
endmacro()

set(port 7919)
install_units(primed primed.socket)

set(title " on GPU %i")
set(flags " --device %i")
# Either file wins over Environment=.
set(instance_settings "\nEnvironmentFile=-${environment_file}@%i\nEnvironment=PRIMED_BACKEND=cuda")
set(port 792%i)
install_units("primed@" "primed@%i.socket")

# An operator's settings outlive a new install.
if(NOT EXISTS "$ENV{DESTDIR}${environment_file}")
  file(INSTALL "${templates}/primed.env" DESTINATION "${etc_folder}/default" RENAME primed)
endif()
