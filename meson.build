project(
  'ramjet',
  'c',
  version: '0.2.0',
  license: 'Apache-2.0',
  meson_version: '>= 1.0',
  # Without dpkg-dev, meson would choose lib64, where Debian's pkg-config and linker do not look.
  default_options: ['c_std=c11', 'optimization=2', 'debug=true', 'warning_level=2', 'libdir=lib'],
)

compiler = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE',
  '-fno-strict-aliasing', # shared memory and packets are seen through several types
  compiler.get_supported_arguments(
    '-mcx16',
    '-Wconversion',
    '-Wformat=2',
    '-Wmissing-prototypes',
    '-Wpointer-arith',
    '-Wshadow',
    '-Wstrict-prototypes',
    '-Wundef',
    '-Wvla',
    '-Wwrite-strings',
    '-Wno-format-truncation', # text is cut to fit on purpose
    '-Wno-missing-field-initializers',
  ),
  language: 'c',
)
# Only tests and measurements are in C++, so a build without them needs no compiler for it.
if get_option('tests')
  add_languages('cpp', native: false)
  add_project_arguments(
    ['-std=c++17', '-pedantic', '-Wconversion', '-Wshadow'],
    language: 'cpp',
  )
endif
if get_option('data_path_assertions').disable_auto_if(not get_option('tests')).allowed()
  add_project_arguments('-DRJ_DATA_PATH_ASSERTIONS', language: 'c')
endif
if get_option('b_sanitize').contains('thread')
  add_project_arguments(
    '-DRTE_USE_C11_MEM_MODEL',
    compiler.get_supported_arguments('-Wno-tsan'),
    language: 'c',
  )
endif
if get_option('fuzz')
  assert(
    compiler.get_id() == 'clang' and get_option('b_sanitize').contains('address'),
    '-Dfuzz=true needs a build folder made with CC=clang and -Db_sanitize=address,undefined',
  )
  add_project_arguments(
    '-D__SANITIZE_ADDRESS__', # as gcc has it
    '-fsanitize=fuzzer-no-link',
    '-fno-sanitize-recover=all',
    language: 'c',
  )
endif

release = meson.project_version().split('.')
configure_file(
  output: 'version.h',
  configuration: {
    'RJ_RELEASE': '"@0@"'.format(meson.project_version()),
    'RJ_RELEASE_MAJOR': release[0],
    'RJ_RELEASE_MINOR': release[1],
    'RJ_RELEASE_PATCH': release[2],
  },
)

root_include = include_directories('.')
threads = dependency('threads')
maths = compiler.find_library('m')
numa = dependency('numa')
pcap = dependency('libpcap', include_type: 'system')
dpdk = dependency('libdpdk', version: '>= 22.11', include_type: 'system')

subdir('include')
subdir('shm')
subdir('client')
subdir('dpdk_driver')
subdir('tools')
subdir('examples')
subdir('deploy')
if get_option('tests')
  subdir('tests')
endif
