# It links no DPDK: `settings` is the part of the driver that reads a configuration.
ramjet_cli = executable(
  'ramjet',
  files(
    'doctor/access.c',
    'doctor/cores.c',
    'doctor/devices.c',
    'doctor/doctor.c',
    'doctor/host.c',
    'doctor/pages.c',
    'main.c',
    'options.c',
    'text.c',
  ),
  dependencies: [settings, client_internal, jansson],
  install: true,
)
