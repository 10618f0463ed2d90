# Valgrind cannot run beside a sanitizer.
if compiler.has_header('valgrind/callgrind.h') and get_option('b_sanitize') == 'none'
  executable('stages', 'stages.c', dependencies: [client_internal, runtime])
endif
