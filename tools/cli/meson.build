microhttpd = dependency('libmicrohttpd', version: '>= 0.9.71', include_type: 'system')

# It links no DPDK: `settings` is the part of the driver that reads a configuration.
ramjet_cli = executable(
  'ramjet',
  files(
    'doctor/access.c',
    'doctor/cores.c',
    'doctor/devices.c',
    'doctor/doctor.c',
    'doctor/pages.c',
    'exporter.c',
    'host.c',
    'lines.c',
    'main.c',
    'options.c',
    'process.c',
    'reports.c',
    'stat.c',
    'status.c',
    'text.c',
    'trace.c',
    'view/holder.c',
    'view/metrics.c',
    'view/page.c',
    'view/screen.c',
    'view/snapshot.c',
    'view/source.c',
    'view/streams.c',
    'view/table.c',
  ),
  dependencies: [settings, client_internal, jansson, microhttpd],
  install: true,
)
