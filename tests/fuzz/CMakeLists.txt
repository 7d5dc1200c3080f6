pkg_check_modules(FUZZ_JSON REQUIRED IMPORTED_TARGET jansson)

# Every test build compiles the targets, so that they cannot rot. Only tests/fuzz/run links them.
function(primed_fuzzer name)
  if(PRIMED_SANITIZE MATCHES "fuzzer")
    add_executable(fuzz_${name} fuzz_${name}.c)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(fuzz_${name} OBJECT fuzz_${name}.c)
  endif()
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN} PkgConfig::FUZZ_JSON)
endfunction()

primed_fuzzer(reply primed_client_objects)
if(PRIMED_DAEMON)
  primed_fuzzer(number primed_api)
  primed_fuzzer(batch primed_api)
  primed_fuzzer(request primed_http)
endif()
