core_sources += files(
  'eal.c',
  'eal_files.c',
  'eal_log.c',
  'lcore.c',
  'pci.c',
  'plugins.c',
)
