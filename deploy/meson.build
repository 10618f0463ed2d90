places = {
  'BINDIR': get_option('prefix') / get_option('bindir'),
  'VERSION': meson.project_version(),
}
ramjet_setup = configure_file(
  input: 'ramjet-setup',
  output: 'ramjet-setup',
  configuration: places,
  install_dir: get_option('bindir'),
  install_mode: 'rwxr-xr-x',
)

# systemd looks in lib/ under /usr and /usr/local, whatever libdir is.
foreach unit : ['ramjetd@.service', 'ramjet-setup.service']
  configure_file(
    input: 'systemd' / unit + '.in',
    output: unit,
    configuration: places,
    install_dir: 'lib/systemd/system',
  )
endforeach
install_data('systemd/sysusers.conf', rename: 'ramjet.conf', install_dir: 'lib/sysusers.d')

install_man('man/ramjet.1', 'man/ramjet-perf.1', 'man/ramjet-setup.8', 'man/ramjetd.8')
install_data(
  'completion/ramjet',
  'completion/ramjet-perf',
  'completion/ramjet-setup',
  'completion/ramjetd',
  install_dir: get_option('datadir') / 'bash-completion/completions',
)
install_subdir('examples', install_dir: get_option('datadir') / 'doc/ramjet')
install_data('prometheus/alerts.yml', install_dir: get_option('datadir') / 'ramjet')
install_data('prometheus/grafana-dashboard.json', install_dir: get_option('datadir') / 'ramjet')
