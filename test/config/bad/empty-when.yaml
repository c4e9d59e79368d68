rules:
  - action: deny
    when:
      #path: /old/
# 3:5: rules[0].when: is empty: give it conditions, or remove it to match every visit
