# What `ramjet doctor` shares with the driver. These call nothing of DPDK's.
device_plan_sources = files('device_string.c', 'plan.c')
core_sources += device_plan_sources
core_sources += files(
  'addresses.c',
  'arguments.c',
  'bond.c',
  'burst.c',
  'device.c',
  'device_clock.c',
  'ethdev.c',
  'filter.c',
  'groups.c',
  'isolation.c',
  'lifecycle.c',
  'memif_link.c',
  'netdev.c',
  'pmd.c',
  'pmd_insides.c',
  'setup.c',
)

# DPDK's pkg-config file lists no PMD. A bond's members are taken out through this one's API.
dpdk_bond = compiler.find_library('rte_net_bond', dirs: dpdk.get_variable('libdir'))
