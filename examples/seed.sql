INSERT INTO projects (id, name) VALUES (1, 'Garden'), (2, 'Kitchen');

INSERT INTO tasks (project_id, title, done) VALUES
  (1, 'Sow the beans', 1),
  (1, 'Mend the fence', 0),
  (1, 'Order compost', 0),
  (2, 'Descale the kettle', 0),
  (2, 'Fix the leaking tap', 0);
