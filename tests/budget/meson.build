# Valgrind cannot run beside a sanitizer.
if compiler.has_header('valgrind/callgrind.h') and get_option('b_sanitize') == 'none'
  dpdk_ring = compiler.find_library('rte_net_ring', dirs: dpdk.get_variable('libdir'))
  executable('stages', 'stages.c', dependencies: [client_internal, runtime, dpdk_ring])
endif
