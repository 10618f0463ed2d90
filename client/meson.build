client_library = static_library(
  'rj_client',
  files(
    'attachment.c',
    'client.c',
    'connection.c',
    'counter.c',
    'destination.c',
    'error.c',
    'events.c',
    'holding.c',
    'image.c',
    'index.c',
    'linux.c',
    'logs.c',
    'notice.c',
    'offer.c',
    'outcome.c',
    'poll.c',
    'publication.c',
    'queue.c',
    'request.c',
    'subscription.c',
    'work.c',
  ),
  c_args: compiler.get_supported_arguments('-fno-semantic-interposition'),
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

libramjet = declare_dependency(
  link_with: libramjet_shared,
  include_directories: [root_include, public_include],
)
