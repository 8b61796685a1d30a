# One zone of any hosted game. Replace the two words in capitals: its name, and the game's image.
# docs/operating.md makes the secrets.
apiVersion: agones.dev/v1
kind: Fleet
metadata:
  name: ZONE
spec:
  # A zone has one lease, so a second replica could only wait for it.
  replicas: 1
  strategy:
    type: Recreate
  template:
    spec:
      container: game
      ports:
        - name: default
          portPolicy: Dynamic
          containerPort: 4433
          protocol: UDP
      # On SIGTERM the game saves and exits, so a node can be drained, upgraded or scaled away.
      eviction:
        safe: Always
      health:
        # Time to wait out the lease of a server that has hung, and to load.
        initialDelaySeconds: 30
        periodSeconds: 5
        failureThreshold: 3
      template:
        metadata:
          labels:
            hecaton-zone: ZONE
        spec:
          # The last save takes up to 10 s. With `safe: Always`, this must stay within ten minutes.
          terminationGracePeriodSeconds: 30
          # The variables of a Service could pass for settings.
          enableServiceLinks: false
          securityContext:
            fsGroup: 1000
          containers:
            - name: game
              image: IMAGE
              env:
                - { name: GAME_HOST, value: ZONE }
                - { name: GAME_CONFIG, value: /settings/game.toml }
                - name: GAME_DB
                  valueFrom:
                    secretKeyRef: { name: game-database, key: url }
              resources:
                requests: { cpu: "4", memory: 512Mi }
              volumeMounts:
                - { name: settings, mountPath: /settings, readOnly: true }
                - { name: keys, mountPath: /data, readOnly: true }
                - { name: hitches, mountPath: /hitches }
          volumes:
            - { name: settings, configMap: { name: game-settings } }
            - { name: keys, secret: { secretName: game-keys, defaultMode: 0440 } }
            - { name: hitches, emptyDir: { sizeLimit: 256Mi } }
---
# Gives the zone an address that outlasts its pod, for hand-offs.
apiVersion: v1
kind: Service
metadata:
  name: ZONE
spec:
  type: LoadBalancer
  externalTrafficPolicy: Local
  selector:
    hecaton-zone: ZONE
  ports:
    - { name: quic, protocol: UDP, port: 4433, targetPort: 4433 }
---
# For an Ingress that ends TLS, if the game has a login endpoint. It is reached only in the cluster.
apiVersion: v1
kind: Service
metadata:
  name: ZONE-login
spec:
  selector:
    hecaton-zone: ZONE
  ports:
    - { name: login, protocol: TCP, port: 80, targetPort: 4433 }
