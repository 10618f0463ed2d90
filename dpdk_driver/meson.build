# Each folder of the core adds its files to core_sources. None of them reads a clock or waits,
# apart from the ports; the simulator links this same library.
core_sources = []
subdir('base')
subdir('state')
subdir('protocol')
subdir('port')
subdir('eal')
subdir('ethdev')
subdir('kernel')
subdir('net')
subdir('messages')
subdir('sender')
subdir('receiver')
subdir('conductor')
subdir('names')
subdir('settings')
subdir('core')

core_library = static_library(
  'rj_core',
  core_sources,
  dependencies: [shm, dpdk, dpdk_bond, maths],
  gnu_symbol_visibility: 'hidden',
)
core = declare_dependency(link_with: core_library, dependencies: [shm, dpdk, dpdk_bond, maths])

# For tools that read a driver's settings: this much of the core needs no DPDK.
settings_sources += plain_sources + value_sources + interface_sources + device_plan_sources
settings = declare_dependency(
  link_with: static_library('rj_settings', objects: core_library.extract_objects(settings_sources)),
  dependencies: shm,
)

# These give the core real threads, files and devices.
runtime_sources = []
subdir('threads')
subdir('directory')
subdir('runtime')
