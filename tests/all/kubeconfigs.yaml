# Unless a row says otherwise, folder/config names the server at its own address, and the files ca.crt and token.
# `reaches` is what kubectl gets. With `refusal`, dunnage must name that cause instead.
- {name: relative paths, reaches: filed}
- {name: missing and repeated files, files: 'absent::folder/config:other:folder/config', reaches: filed}
- {name: the first file wins, files: 'other:folder/config', reaches: the decoy}
- {name: blank files, files: 'blank:emptied:folder/config', reaches: filed}
- {name: a name twice in one file, anotherCluster: {name: a, cluster: {server: 'https://127.0.0.1:1'}}, reaches: an error}
- {name: a token, user: {token: $TOKEN}, reaches: typed}
- {name: a token beside its file, user: {token: $TOKEN, tokenFile: token}, reaches: filed}
- {name: a token beside a password, user: {token: $TOKEN, username: a, password: b}, reaches: an error}
- name: empty settings
  cluster: {certificate-authority-data: '', tls-server-name: '', proxy-url: ''}
  user: {token: '', as: '', username: '', password: '', client-certificate: rsa.crt, client-key: rsa.key}
  reaches: rsa
- name: a plugin's token
  user: {exec: &plugin {apiVersion: client.authentication.k8s.io/v1, command: ./gives-token, interactiveMode: Never}}
  reaches: plugged
  pluginRuns: 1
- name: a plugin's certificate
  user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: ./gives-certificate, interactiveMode: Never}}
  reaches: ec
- name: a missing plugin
  user: {exec: {apiVersion: client.authentication.k8s.io/v1, command: ./absent, interactiveMode: Never}}
  reaches: an error
- {name: a plugin beside a token, user: {exec: *plugin, token: $TOKEN}, reaches: typed, pluginRuns: 0}
- {name: a plugin beside a certificate, user: {exec: *plugin, client-certificate: ec.crt, client-key: ec.key}, reaches: ec, pluginRuns: 0}
- {name: a certificate as data, user: {client-certificate-data: $CERTIFICATE, client-key-data: $KEY}, reaches: rsa}
- {name: a certificate of version 1, user: {client-certificate: v1.crt, client-key: rsa.key}, reaches: first-version, refusal: X.509 version 1}
- {name: a key on P-521, user: {client-certificate: p521.crt, client-key: p521.key}, reaches: p521, refusal: P-256}
- {name: an authority as data, cluster: {certificate-authority: '', certificate-authority-data: $CA}, reaches: filed}
- {name: another authority, cluster: {certificate-authority: clients.crt}, reaches: an error}
- {name: no authority, cluster: {certificate-authority: ''}, reaches: an error}
- {name: no verification, cluster: {certificate-authority: '', insecure-skip-tls-verify: true}, reaches: filed}
- {name: no verification beside an authority, cluster: {insecure-skip-tls-verify: true}, reaches: an error}
- {name: a server name, cluster: {server: 'https://localhost:6443', tls-server-name: kubernetes.default.svc}, reaches: filed}
- {name: a wrong server name, cluster: {tls-server-name: other.invalid}, reaches: an error}
- {name: a slash after the server, cluster: {server: 'https://$SERVER/'}, reaches: filed}
- {name: impersonation, user: {token: $ADMIN, as: someone, as-groups: [team], as-uid: '7'}, reaches: someone}
- {name: a proxy, env: {HTTPS_PROXY: 'http://$PROXY'}, reaches: filed by proxy}
- {name: a proxy without a scheme, env: {https_proxy: '$PROXY'}, reaches: filed by proxy}
- {name: a proxy for plain HTTP, env: {HTTP_PROXY: 'http://$PROXY'}, reaches: filed}
- {name: a proxy and a loopback server, cluster: {server: 'https://127.0.0.1:6443'}, env: {HTTPS_PROXY: 'http://$PROXY'}, reaches: filed}
- {name: an exempt address, env: {HTTPS_PROXY: 'http://$PROXY', NO_PROXY: 'a.invalid, $ADDRESS'}, reaches: filed}
- {name: an exempt network, env: {HTTPS_PROXY: 'http://$PROXY', no_proxy: 10.0.0.0/8}, reaches: filed}
- {name: an exempt port, env: {HTTPS_PROXY: 'http://$PROXY', NO_PROXY: '$SERVER'}, reaches: filed}
- {name: another exempt port, env: {HTTPS_PROXY: 'http://$PROXY', NO_PROXY: '$ADDRESS:443'}, reaches: filed by proxy}
- {name: odd exemptions, env: {HTTPS_PROXY: 'http://$PROXY', NO_PROXY: '<local>,10.*,a/b,,'}, reaches: filed by proxy}
- name: only the subdomains are exempt
  cluster: {server: 'https://cluster.invalid', tls-server-name: kubernetes.default.svc}
  env: {HTTPS_PROXY: 'http://$PROXY', NO_PROXY: .cluster.invalid}
  reaches: filed by proxy
- {name: the cluster's own proxy, cluster: {proxy-url: 'http://$PROXY'}, env: {NO_PROXY: '*'}, reaches: filed by proxy}
