pkg_check_modules(BARE_GMP REQUIRED IMPORTED_TARGET gmp)
add_executable(bench_gmp bench_gmp.c)
target_link_libraries(bench_gmp PRIVATE PkgConfig::BARE_GMP)
