# The shop's jobs.
x-careful: &careful
  timeout: 2h
  on_lost: fail

tasks:
  - name: close
    description: Fecho do mês
    <<: *careful
    schedule:
      cron: "0 18 LW * *"
      timezone: Europe/Lisbon
      except:
        - {month: 12}
    action:
      command:
        shell: |
          echo one

          echo "two: $PORT"
        env:
          PORT: 8080
          VERSION: 1.10
    labels: {team: finance}

  - name: sweep
    schedule:
      every: 1d
    action:
      command:
        argv: [echo, --days, 07, true]

  - name: hook
    schedule:
      at: 2131-03-05 09:00
    action:
      http:
        url: http://127.0.0.1:1/never?a=1&b=2
        json: {amount: 12345678901234567890, note: "<é>", tags: [], paid: false}
