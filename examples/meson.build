examples = []
example_folder = get_option('datadir') / 'doc/libramjet-dev/examples'
foreach name : ['mdc', 'mds', 'publish', 'reconnect', 'rejection', 'subscribe']
  examples += executable(name, name + '.c', dependencies: libramjet)
  install_data(name + '.c', install_dir: example_folder)
endforeach
install_data('example.h', 'CMakeLists.txt', install_dir: example_folder)

# A test builds these with CMake. Here they are built only by name, and give clang-tidy its flags.
foreach name, arguments : {'feed_handler': [], 'order_gateway': ['-fno-exceptions']}
  install_data(name + '.cpp', install_dir: example_folder)
  if get_option('tests')
    executable(name, name + '.cpp', cpp_args: arguments, dependencies: [libramjet, threads], build_by_default: false)
  endif
endforeach
