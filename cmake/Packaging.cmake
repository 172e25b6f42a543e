# `cmake --install`, and the Debian package that `./run package` makes.

set(deploy ${PROJECT_SOURCE_DIR}/deploy)
install(TARGETS picket DESTINATION bin)
install(DIRECTORY ${deploy}/systemd/ DESTINATION lib/systemd/system FILES_MATCHING PATTERN *.service)
install(DIRECTORY ${deploy}/systemd/ DESTINATION share/picket/examples
        FILES_MATCHING PATTERN *.yaml PATTERN *.env)
install(PROGRAMS ${deploy}/make-secrets ${deploy}/docker/healthcheck ${deploy}/docker/wait-to-stop
        DESTINATION share/picket)
install(FILES README.md DESTINATION share/doc/picket)
install(DIRECTORY docs DESTINATION share/doc/picket)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The Picket project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "Redis-compatible cluster that loses no acknowledged write")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
    "One program with three roles: nodes hold and replicate the data, sentinels
agree on who is primary, and a proxy makes the whole look like one Redis.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS passwd)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS redis-tools)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA
    ${deploy}/debian/postinst ${deploy}/debian/prerm ${deploy}/debian/postrm)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
