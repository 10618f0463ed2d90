# Applications include <ramjet.h>; nothing private is on this path.
public_include = include_directories('.')
install_headers('ramjet.h', 'ramjet.hpp', 'ramjet_driver.h', 'ramjet_version.h')

version_header = import('fs').read('ramjet_version.h')
assert(
  version_header.contains(
    'MAJOR @0@\n#define RJ_VERSION_MINOR @1@\n#define RJ_VERSION_PATCH @2@\n'.format(
      release[0],
      release[1],
      release[2],
    ),
  ),
  'include/ramjet_version.h must name the same release as meson.build',
)

client_symbols = meson.current_source_dir() / 'ramjet.map'
driver_symbols = meson.current_source_dir() / 'ramjet_driver.map'

# For the custom targets that make the static libraries. After link-time optimisation the joined
# object must hold machine code, or its symbols could not be made local.
seal_archive = [find_program('../deploy/seal-archive'), '@OUTPUT@', '@INPUT@']
seal_tools = {
  'CC': ' '.join(
    compiler.cmd_array() + (compiler.get_id() == 'gcc' ? ['-flinker-output=nolto-rel'] : []),
  ),
  'OBJCOPY': find_program('objcopy').full_path(),
  'AR': find_program('ar').full_path(),
}
