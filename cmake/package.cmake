# What `cmake --install` installs, and the .deb that `make package` makes of it.
install(TARGETS stoa)
install(FILES configs/stoa.service DESTINATION lib/systemd/system)
install(FILES configs/config.xml configs/users.xml DESTINATION share/stoa)
install(FILES LICENSE DESTINATION share/doc/stoa RENAME copyright)

# Only the .deb writes to /etc, since dpkg keeps a user's changes there.
install(FILES configs/config.xml configs/users.xml DESTINATION /etc/stoa COMPONENT etc EXCLUDE_FROM_ALL)
file(WRITE ${PROJECT_BINARY_DIR}/conffiles "/etc/stoa/config.xml\n/etc/stoa/users.xml\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_BINARY_DIR}/conffiles)
set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};stoa;ALL;/" "${PROJECT_BINARY_DIR};stoa;etc;/")

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Stoa project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Column-store database server that speaks ClickHouse's SQL")
set(CPACK_PACKAGE_DESCRIPTION "Start it with: systemctl enable --now stoa")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "tzdata, libcurl4, ca-certificates")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
