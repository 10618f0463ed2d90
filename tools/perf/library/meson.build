# Measurements of libramjet itself, on a driver that is running. They are not installed.
executable('waking', 'waking.c', dependencies: [libramjet, threads])

# Valgrind cannot run beside a sanitizer.
library_cost = []
if compiler.has_header('valgrind/callgrind.h') and get_option('b_sanitize') == 'none'
  library_cost = executable(
    'cost',
    'cost.cpp',
    'c_loops.c',
    dependencies: libramjet,
    override_options: 'optimization=2',
  )
endif
