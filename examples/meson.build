examples = []
example_folder = get_option('datadir') / 'doc/libramjet-dev/examples'
foreach name : ['mdc', 'mds', 'publish', 'reconnect', 'rejection', 'subscribe']
  examples += executable(name, name + '.c', dependencies: libramjet)
  install_data(name + '.c', install_dir: example_folder)
endforeach
install_data('example.h', install_dir: example_folder)
