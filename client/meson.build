client_library = static_library(
  'rj_client',
  files(
    'call.c',
    'commands.c',
    'connect.c',
    'destinations.c',
    'flush.c',
    'reconnect.c',
    'reports.c',
    'responders.c',
    'service.c',
    'thread.c',
    'waiter.c',
    'work.c',
    'data_path/batch.c',
    'data_path/offer.c',
    'data_path/poll.c',
    'data_path/room.c',
    'link/connection.c',
    'link/error.c',
    'link/link.c',
    'link/linux.c',
    'link/logs.c',
    'requests/outcome.c',
    'requests/queue.c',
    'requests/request.c',
    'resources/counter.c',
    'resources/destination.c',
    'resources/image.c',
    'resources/naming.c',
    'resources/notice.c',
    'resources/publication.c',
    'resources/resource.c',
    'resources/subscription.c',
    'resources/uri.c',
  ),
  # C++ handlers throw through the polls.
  c_args: ['-fexceptions'] + compiler.get_supported_arguments('-fno-semantic-interposition'),
  dependencies: shm,
  gnu_symbol_visibility: 'hidden',
)
client_internal = declare_dependency(link_with: client_library, dependencies: shm)

libramjet_shared = shared_library(
  'ramjet',
  link_whole: client_library,
  link_args: ['-Wl,-Bsymbolic-functions', '-Wl,--version-script=' + client_symbols],
  link_depends: client_symbols,
  dependencies: shm,
  version: meson.project_version(),
  install: true,
)
libramjet_static = custom_target(
  input: [client_library, shm_library],
  output: 'libramjet.a',
  command: seal_archive,
  env: seal_tools,
  install: true,
  install_dir: get_option('libdir'),
)
import('pkgconfig').generate(
  name: 'libramjet',
  filebase: 'ramjet',
  description: 'Client of Ramjet and stock Aeron media drivers',
  libraries: ['-L${libdir}', '-lramjet'],
  libraries_private: ['-lnuma', '-pthread'],
)

foreach name : ['ramjet-config.cmake', 'ramjet-config-version.cmake']
  configure_file(
    input: 'cmake' / name + '.in',
    output: name,
    configuration: {
      'LIBDIR': get_option('prefix') / get_option('libdir'),
      'INCLUDEDIR': get_option('prefix') / get_option('includedir'),
      'VERSION': meson.project_version(),
      'MAJOR': release[0],
    },
    install_dir: get_option('libdir') / 'cmake/ramjet',
  )
endforeach

libramjet = declare_dependency(
  link_with: libramjet_shared,
  include_directories: [root_include, public_include],
)
