"""Settings, in each form that an operator may already have, take effect on a DPDK port."""
from bed.bed import over_dpdk
from bed.host import RamjetHost
from bed.peer import udp

SETTINGS = {"aeron.mtu.length": "512", "aeron.use.windows.high.res.timer": "true"}


def upper_case(name):
    return name.upper().replace(".", "_")


class FromJavaFile(RamjetHost):
    @staticmethod
    def line(name, value):
        return f"{name} : {value}\r\n"

    def driver_command(self, chosen):
        file = self.bed.folder / f"{self.name}.properties"
        file.write_text("# The driver\n" + "".join(
            self.line(name, value) for name, value in self.with_ports(chosen).items()))
        return [self.bed.options.ramjetd, file]


class FromCFile(FromJavaFile):
    @staticmethod
    def line(name, value):
        return f"{upper_case(name)}={value}\n"


class FromEnvironment(RamjetHost):
    def driver_command(self, chosen):
        return ["env", *(f"{upper_case(name)}={value}"
                         for name, value in self.with_ports(chosen).items()),
                self.bed.options.ramjetd]


def test_files_and_the_environment_set_the_port_and_the_mtu(own_bed):
    sink = own_bed.stock
    for kind in (FromJavaFile, FromCFile, FromEnvironment):
        source = own_bed.add(kind, kind.__name__, SETTINGS)
        full = own_bed.switch.watch(source, f"udp length {8 + 512}")
        longer = own_bed.switch.watch(source, f"udp length > {8 + 512}")
        channel = udp(endpoint=sink.endpoint())
        with over_dpdk(source, sink, 100):
            subscription = sink.libramjet.subscribe(channel)
            subscription.has_all(source.libramjet.publish(channel).deliver(100, subscription))
        assert full() > 0 and longer() == 0, kind.__name__
