# Converted from a crontab. on_lost, overlap and catch_up are set to what cron does;
# remove them to have Belfry retry lost runs, skip overlaps and catch up after an outage.
# NOT CONVERTED, line 34: @reboot /opt/shop/bin/start.sh
#   @reboot is not a time; start this with the host's service manager
# NOT CONVERTED, line 35: 0 25 * * * /opt/shop/bin/late.sh
#   the hour field "25" is wrong: "25" is not a number from 0 to 23; it takes 0-23, with lists, ranges and steps
# NOT CONVERTED, line 36: 0 0 30 2 * /opt/shop/bin/never.sh
#   the schedule never fires: no date and time satisfies all of the rule
# NOT CONVERTED, line 37: 0 1 * * * tar czf /var/backups/etc-$(date +%F).tgz /opt/shop/etc
#   cron ends the command at its first %, which leaves it broken; write \% for a percent sign
# NOT CONVERTED, line 38: 0 45 7 ? * 2-6 /opt/shop/bin/weekdays.sh
#   "0 45 7 ? * 2-6" can be read in more than one way: as quartz it runs at 07:45 on Monday to Friday; as spring or vixie it runs at 07:45 on Tuesday to Saturday; choose one with schedule.dialect (--dialect on the command line)
# NOT CONVERTED, line 39: 0 5 * * *
#   it is not a job (five time fields or a macro, then a command), a NAME=value or a comment
# NOT CONVERTED, line 40: run this every morning
#   it is not a job (five time fields or a macro, then a command), a NAME=value or a comment
tasks:
  # line 8: */5 * * * * /opt/shop/bin/health-check.sh >/dev/null 2>&1
  - name: health-check
    schedule:
      cron: "*/5 * * * *"
      timezone: Asia/Tokyo
    action:
      command:
        shell: "/opt/shop/bin/health-check.sh >/dev/null 2>&1"
        env:
          APP_ENV: production
          PATH: /usr/local/bin:/usr/bin:/bin
    on_lost: fail
    overlap: allow
    catch_up: none

  # line 12: 30 2 * * * pg_dump shop | gzip > /var/backups/shop/$(date +\%F).sql.gz
  # pg_dump will not find the user's keys and settings, since a job's home is its task's own; set HOME above this line
  - name: pg_dump
    description: "Nightly dump, kept for a week"
    schedule:
      cron: "30 2 * * *"
      timezone: Asia/Tokyo
    action:
      command:
        shell: "pg_dump shop | gzip > /var/backups/shop/$(date +%F).sql.gz"
        env:
          APP_ENV: production
          PATH: /usr/local/bin:/usr/bin:/bin
    on_lost: fail
    overlap: allow
    catch_up: none

  # line 13: 15 3 * * 0 find /var/backups/shop -name '*.gz' -mtime +7 -delete
  - name: find
    schedule:
      cron: "15 3 * * 0"
      timezone: Asia/Tokyo
    action:
      command:
        shell: "find /var/backups/shop -name '*.gz' -mtime +7 -delete"
        env:
          APP_ENV: production
          PATH: /usr/local/bin:/usr/bin:/bin
    on_lost: fail
    overlap: allow
    catch_up: none

  # line 15: 0 4 * * 1-5 cd /opt/shop && ./bin/sync.sh --full >> /var/log/shop/sync.log 2>&1
  - name: sync
    schedule:
      cron: "0 4 * * 1-5"
      timezone: Asia/Tokyo
    action:
      command:
        shell: "cd /opt/shop && ./bin/sync.sh --full >> /var/log/shop/sync.log 2>&1"
        env:
          APP_ENV: production
          PATH: /usr/local/bin:/usr/bin:/bin
    on_lost: fail
    overlap: allow
    catch_up: none

  # line 16: */10 8-18 * * mon-fri flock -n /tmp/poll.lock python3 /opt/shop/poll.py
  # flock becomes overlap: skip
  - name: poll
    schedule:
      cron: "*/10 8-18 * * mon-fri"
      timezone: Asia/Tokyo
    action:
      command:
        shell: flock -n /tmp/poll.lock python3 /opt/shop/poll.py
        env:
          APP_ENV: production
          PATH: /usr/local/bin:/usr/bin:/bin
    on_lost: fail
    overlap: skip
    catch_up: none

  # line 20: 0 18 28 * * /usr/bin/java -Xmx1g -Dmode=close -jar /opt/finance/billing.jar --month 'last one' > /dev/null 2>&1
  - name: billing
    schedule:
      cron: "0 18 28 * *"
      timezone: Europe/Lisbon
    action:
      jar:
        name: billing
        args:
          - "--month"
          - last one
        jvm_args:
          - "-Xmx1g"
          - "-Dmode=close"
        env:
          APP_ENV: production
          PATH: /usr/local/bin:/usr/bin:/bin
    on_lost: fail
    overlap: allow
    catch_up: none

  # line 21: 0 9 1,15 * * LEVEL=debug java -jar /opt/finance/billing.jar --remind
  - name: billing-2
    schedule:
      cron: "0 9 1,15 * *"
      timezone: Europe/Lisbon
    action:
      jar:
        name: billing
        args:
          - "--remind"
        env:
          APP_ENV: production
          LEVEL: debug
          PATH: /usr/local/bin:/usr/bin:/bin
    on_lost: fail
    overlap: allow
    catch_up: none

  # line 22: 0 7 * * MON java -jar /opt/finance/report.jar >> /var/log/shop/report.log
  - name: report
    schedule:
      cron: "0 7 * * MON"
      timezone: Europe/Lisbon
    action:
      command:
        shell: "java -jar /opt/finance/report.jar >> /var/log/shop/report.log"
        env:
          APP_ENV: production
          PATH: /usr/local/bin:/usr/bin:/bin
    on_lost: fail
    overlap: allow
    catch_up: none

  # line 23: 0 8 * * * java -jar /opt/finance/report.jar --day $(date +\%d)
  - name: report-2
    schedule:
      cron: "0 8 * * *"
      timezone: Europe/Lisbon
    action:
      command:
        shell: "java -jar /opt/finance/report.jar --day $(date +%d)"
        env:
          APP_ENV: production
          PATH: /usr/local/bin:/usr/bin:/bin
    on_lost: fail
    overlap: allow
    catch_up: none

  # line 24: 0 22 * * 5 cat >> reminders.txt%Dear all,%%timesheets are 100\% due.
  # as in cron, the text after % is the command's input
  # it leans on the user's home, but a job's home and working folder are its task's own; set HOME above this line, or write the paths in full
  - name: cat
    schedule:
      cron: "0 22 * * 5"
      timezone: Europe/Lisbon
    action:
      command:
        shell: "cat >> reminders.txt"
        env:
          APP_ENV: production
          PATH: /usr/local/bin:/usr/bin:/bin
        stdin: "Dear all,\n\ntimesheets are 100% due.\n"
    on_lost: fail
    overlap: allow
    catch_up: none

  # line 27: @daily /opt/shop/bin/rotate.sh # café
  - name: rotate
    schedule:
      cron: "@daily"
      timezone: America/New_York
    action:
      command:
        shell: "/opt/shop/bin/rotate.sh # café"
        env:
          APP_ENV: production
          PATH: /usr/local/bin:/usr/bin:/bin
    on_lost: fail
    overlap: allow
    catch_up: none

  # line 28: @weekly ~/bin/tidy
  # it leans on the user's home, but a job's home and working folder are its task's own; set HOME above this line, or write the paths in full
  - name: tidy
    schedule:
      cron: "@weekly"
      timezone: America/New_York
    action:
      command:
        shell: "~/bin/tidy"
        env:
          APP_ENV: production
          PATH: /usr/local/bin:/usr/bin:/bin
    on_lost: fail
    overlap: allow
    catch_up: none

  # line 31: @hourly [[ -f /opt/shop/flag ]] && /opt/shop/bin/rotate.sh --flagged
  - name: rotate-2
    schedule:
      cron: "@hourly"
      timezone: America/New_York
    action:
      command:
        argv:
          - /bin/bash
          - "-c"
          - "[[ -f /opt/shop/flag ]] && /opt/shop/bin/rotate.sh --flagged"
        env:
          APP_ENV: production
          PATH: /usr/local/bin:/usr/bin:/bin
          SHELL: /bin/bash
    on_lost: fail
    overlap: allow
    catch_up: none
    jitter: 10m
