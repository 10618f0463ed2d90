device_string_sources = files('device_string.c')
core_sources += device_string_sources
core_sources += files(
  'device.c',
  'device_clock.c',
  'device_filter.c',
  'device_isolation.c',
  'device_probe.c',
  'device_setup.c',
  'device_tend.c',
  'memif_link.c',
  'netdev.c',
  'packet_ring.c',
)
