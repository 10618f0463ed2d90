# Applications include <ramjet.h>; nothing private is on this path.
public_include = include_directories('.')
install_headers('ramjet.h', 'ramjet_driver.h')
