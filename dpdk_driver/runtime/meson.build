runtime_sources += files(
  'capture.c',
  'conductor_call.c',
  'control.c',
  'capture_filter.c',
  'driver.c',
  'host.c',
  'housekeeper.c',
  'network_jobs.c',
  'options.c',
  'paths.c',
  'resolver.c',
  'start.c',
  'succession.c',
  'telemetry.c',
  'tuning.c',
)
runtime_library = static_library(
  'rj_runtime',
  runtime_sources,
  dependencies: [core, pcap.partial_dependency(compile_args: true)],
  gnu_symbol_visibility: 'hidden',
)
runtime = declare_dependency(link_with: runtime_library, dependencies: core)

driver_parts = [runtime_library, core_library, shm_library]
libramjet_driver_shared = shared_library(
  'ramjet_driver',
  link_whole: driver_parts,
  dependencies: [dpdk, dpdk_bond, numa, threads, maths],
  # A name look-up that hangs keeps its thread, so the code must outlive dlclose().
  link_args: ['-Wl,-z,nodelete', '-Wl,--version-script=' + driver_symbols],
  link_depends: driver_symbols,
  version: meson.project_version(),
  install: true,
)
libramjet_driver_static = custom_target(
  input: driver_parts,
  output: 'libramjet_driver.a',
  command: seal_archive,
  env: seal_tools,
  install: true,
  install_dir: get_option('libdir'),
)
import('pkgconfig').generate(
  name: 'libramjet_driver',
  filebase: 'ramjet_driver',
  description: 'Ramjet, a kernel-bypass media driver for Aeron, as a library',
  libraries: ['-L${libdir}', '-lramjet_driver'],
  libraries_private: ['-pthread', '-lm', '-lrte_net_bond'],
  requires_private: ['numa', 'libdpdk >= 22.11'],
)

ramjetd = executable(
  'ramjetd',
  'hand_over.c',
  'ramjetd.c',
  'reload.c',
  'reload_verb.c',
  'service.c',
  dependencies: runtime,
  install: true,
)
