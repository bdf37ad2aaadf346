# Installing, the source tarball and the Debian package. docs/install.md is their manual.
RELEASE := $(shell sed -n 's/.*DTRACE_RELEASE "\(.*\)"/\1/p' include/dtrace/ext.h)

# The other common spelling, which would otherwise install to the wrong place without a word.
ifeq ($(origin PREFIX),command line)
prefix = $(PREFIX)
endif
completiondir = $(datadir)/bash-completion/completions
pkgconfigdir = $(libdir)/pkgconfig

# The scripts get these through the environment, where no character needs quoting.
define export_to_scripts
install uninstall dist deb $(BUILD)/lib/pkgconfig/dtrace.pc: export DTRACE_$(1) = $$($(1))
endef
$(foreach name,BUILD DESTDIR LIBS RELEASE SONAME prefix bindir libdir includedir mandir docdir \
	completiondir pkgconfigdir,$(eval $(call export_to_scripts,$(name))))

$(BUILD)/lib/pkgconfig/dtrace.pc: packaging/write-pc include/dtrace/ext.h $(CONFIG)
	$(call step,GEN)
	$< '$(CURDIR)' '$(abspath $(BUILD)/lib)' '$(CURDIR)/include' >$@

install: all
install uninstall:
	packaging/install $@

dist: configure
	packaging/make-dist

# It has a build of its own, with Debian's flags.
deb: configure
	+packaging/make-deb $(if $(filter no,$(LIVE)),--disable-live)

check-install:
	+tools/check-install

.PHONY: install uninstall dist deb check-install
